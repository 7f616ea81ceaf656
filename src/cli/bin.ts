#!/usr/bin/env node
import module from "node:module";
import { fileURLToPath } from "node:url";

// Beside the code, so that whoever could change the cache could change the code anyway. Node 20 keeps none.
module.enableCompileCache?.(fileURLToPath(new URL("compiled", import.meta.url)));
await import("./main.js");
