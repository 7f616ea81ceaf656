/** Calls `work(item, index)` for each item, `limit` at a time, and resolves to the results in the items' order. */
export async function mapAsync(items, work, { limit = Infinity } = {}) {
  const results = [];
  let next = 0;
  async function drain() {
    try {
      while (next < items.length) {
        const index = next++;
        results[index] = await work(items[index], index);
      }
    } catch (error) {
      next = items.length;
      throw error;
    }
  }
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, drain));
  return results;
}
