export type Log = (level: "info" | "warning", message: string) => void;
