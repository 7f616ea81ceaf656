import { read } from "./read.mjs";

export async function listOrders(store, userId) {
  const orders = await read(store, `orders/${userId}`);
  return (orders ?? []).filter((order) => !order.cancelled);
}
