/** Remembers what `load(key)` resolved to. Calls that overlap share one load. */
export function cached(load) {
  const loads = new Map();
  return {
    get(key) {
      if (!loads.has(key)) {
        const loading = load(key);
        loads.set(key, loading);
        loading.catch(() => loads.get(key) === loading && loads.delete(key));
      }
      return loads.get(key);
    },
    forget: (key) => loads.delete(key),
  };
}
