import { read } from "./read.mjs";

export async function findUser(store, id) {
  const user = await read(store, `user/${id}`);
  if (!user) throw new Error(`No user ${id}`);
  return user;
}
