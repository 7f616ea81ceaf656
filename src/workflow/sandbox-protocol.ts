export const MAX_MEMORY_MIB = 512;
/** Between two calls or results. */
export const MAX_CPU_SECONDS = 10;

/** With no input, the script is dropped. Otherwise the reply is the list of its messages, each as JSON. */
export interface SandboxRequest {
  id: number;
  load?: { body: string; file: string; atLine: string };
  input?: string;
}
