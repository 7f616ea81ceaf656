import { attempt } from "../../base/errors.js";

/** Storage can be switched off, and the page then works for as long as it stays open. */
const fallback = new Map<string, string>();

export function recall(key: string): string | undefined {
  return attempt(() => localStorage.getItem(`brood-${key}`) ?? fallback.get(key)) ?? fallback.get(key);
}

export function forget(key: string): void {
  try {
    localStorage.removeItem(`brood-${key}`);
  } catch {
    fallback.delete(key);
  }
}

export function remember(key: string, value: string): void {
  try {
    localStorage.setItem(`brood-${key}`, value);
  } catch {
    fallback.set(key, value);
  }
}
