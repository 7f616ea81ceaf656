import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";

const RETRY_MS = 1000;

/**
 * Runs `step`, and again after as many milliseconds as it gives, or soon after it failed. As no connection is held,
 * there is none to lose in a sleep or a restart. Gives the last failure, until a step succeeds.
 */
export function usePolling(
  step: (isCurrent: () => boolean) => Promise<number | undefined>,
  inputs: unknown[],
): string | undefined {
  const [error, setError] = useState<string>();
  useLayoutEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isCurrent = true;
    async function poll(): Promise<void> {
      let failure: string | undefined;
      const delay = await step(() => isCurrent).catch((cause: unknown) => {
        failure = messageOf(cause);
        return RETRY_MS;
      });
      if (!isCurrent) return;
      setError(failure);
      if (delay !== undefined) timer = setTimeout(() => void poll(), document.hidden ? delay * 3 : delay);
    }
    void poll();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, inputs);
  return error;
}

/** Something that the user sets off, and whose failure belongs beside its button. */
export function useAction(): { busy: boolean; error?: string; act: (action: () => Promise<unknown>) => void } {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  return {
    ...state,
    act(action) {
      setState({ busy: true });
      action().then(
        () => setState({ busy: false }),
        (error: unknown) => setState({ busy: false, error: messageOf(error) }),
      );
    },
  };
}

/** Keys that work anywhere but in a field or a dialog. */
export function useKeys(keys: Record<string, (() => unknown) | undefined>): void {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const target = event.target as HTMLElement;
      if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
      if (document.querySelector("dialog[open]")) return;
      if (target.matches("input, textarea, select")) return event.key === "Escape" ? target.blur() : undefined;
      const action = latest.current[event.key];
      if (!action) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

export function useSize(element: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current as HTMLElement;
    const measure = (): void => setSize({ width: target.clientWidth, height: target.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, []);
  return size;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · brood`;
  }, [title]);
}
