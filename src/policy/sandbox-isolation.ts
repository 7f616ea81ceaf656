/** Runs a command with its own network, processes and users. Without `--cap-drop`, root could undo the mounts. */
export const READ_ONLY_SANDBOX =
  "bwrap --unshare-all --cap-drop ALL --die-with-parent --ro-bind / / --dev /dev --proc /proc".split(" ");
