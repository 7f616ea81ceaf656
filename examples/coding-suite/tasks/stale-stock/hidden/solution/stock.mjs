import { cached } from "./cache.mjs";
import { normalizeSku } from "./sku.mjs";

export function createStock(database) {
  const counts = cached((sku) => database.read(sku));
  return {
    count: (sku) => counts.get(normalizeSku(sku)),
    async update(sku, count) {
      await database.write(normalizeSku(sku), count);
      counts.forget(normalizeSku(sku));
    },
  };
}
