export function read(store, key) {
  return new Promise((resolve, reject) => store.get(key, (error, value) => (error ? reject(error) : resolve(value))));
}
