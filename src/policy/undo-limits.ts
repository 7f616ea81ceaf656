/** How much is saved for `undo` before one command, and of one file. */
export const MAX_SAVED_ENTRIES = 10_000;
export const MAX_SAVED_TOTAL_BYTES = 512 * 1024 * 1024;
export const MAX_SAVED_FILE_BYTES = 100 * 1024 * 1024;

/** More files than this that git neither tracks nor ignores, as in a home folder, are not read at all. */
export const MAX_UNTRACKED_FILES = 50_000;
export const MAX_UNTRACKED_BYTES = 2 * 1024 ** 3;
