import "node:module";

// Node 22 has these, and the types are those of Node 20.
declare module "module" {
  const enableCompileCache: ((folder: string) => unknown) | undefined;
  const getCompileCacheDir: (() => string | undefined) | undefined;
}
