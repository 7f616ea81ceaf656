export const LF = 0x0a;
export const CR = 0x0d;

export const LINE_ENDING = /\r\n|\r|\n/g;
