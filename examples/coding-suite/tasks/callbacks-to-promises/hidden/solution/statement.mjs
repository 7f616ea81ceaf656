import { listOrders } from "./orders.mjs";
import { findRate } from "./rates.mjs";
import { findUser } from "./users.mjs";

export async function statement(store, userId) {
  const user = await findUser(store, userId);
  const orders = await listOrders(store, userId);
  const rate = await findRate(store, user.currency);
  return `${user.name}: ${orders.reduce((sum, order) => sum + order.total, 0) * rate}`;
}
