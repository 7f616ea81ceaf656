import { UsageError } from "../base/errors.js";
import type { Policy } from "./access.js";

export function checkSandbox(): Promise<void> {
  return Promise.reject(new UsageError("The sandbox is not available."));
}

export function sandboxCommand(command: string, _policy: Policy): string {
  return command;
}
