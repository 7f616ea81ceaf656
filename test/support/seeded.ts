/** Gives whole numbers under `below`, the same ones for the same seed. */
export function seeded(seed: number) {
  let state = seed * 7919;
  return (below: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
}
