import type { JSX } from "preact";
import { useKeys } from "./hooks.js";

interface Props {
  label: string;
  placeholder: string;
  value: string | undefined;
  onChange: (value: string) => void;
}

/** A view's text filter, which the key `f` goes to. */
export function FilterBox({ label, placeholder, value = "", onChange }: Props): JSX.Element {
  useKeys({ f: () => document.getElementById("filter")?.focus() });
  return (
    <input
      id="filter"
      type="search"
      aria-label={label}
      placeholder={placeholder}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}
