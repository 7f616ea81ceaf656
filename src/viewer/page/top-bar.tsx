import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useKeys } from "./hooks.js";
import { Dialog } from "./parts.js";
import { recall, remember } from "./stored.js";

const KEYS = {
  "j k": "Open the next or previous agent, case or match",
  "n p": "Open the next or previous failure",
  "h l": "Fold or unfold its children; among cases, the previous or next attempt",
  "g G": "Go to the start or end of its transcript",
  m: "Write it a message",
  z: "Zoom the timeline to it, or back out",
  Esc: "Close it, or leave a field",
  "1–5": "The views, in the order of their tabs",
  f: "Filter the list",
  "/": "Search the transcripts",
  r: "All runs",
  t: "Light or dark",
  "?": "This help",
};

export function applyTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  document.documentElement.dataset.theme = recall("theme") ?? (system.matches ? "dark" : "light");
  system.addEventListener("change", applyTheme, { once: true });
}

function switchTheme(): void {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  remember("theme", theme);
  document.documentElement.dataset.theme = theme;
}

function Help({ onClose }: { onClose: () => void }): VNode {
  return (
    <Dialog title="Keyboard" onClose={onClose}>
      <dl class="keys">
        {Object.entries(KEYS).map(([keys, meaning]) => (
          <div key={keys}>
            <dt>
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
      <p class="dim">Drag along the timeline's scale to zoom.</p>
      <div class="buttons">
        <button type="button" onClick={onClose}>
          Close
        </button>
      </div>
    </Dialog>
  );
}

export function TopBar({ isExport, children }: { isExport?: boolean; children?: ComponentChildren }): VNode {
  const [helping, setHelping] = useState(false);
  useKeys({ "?": () => setHelping(true), t: switchTheme, r: isExport ? undefined : () => location.assign("#/") });
  return (
    <header class="top-bar">
      <a class="brand" href="#/" title={isExport ? undefined : "All runs"}>
        brood
      </a>
      {children}
      <span class="tools">
        <button type="button" class="quiet" aria-label="Light or dark" title="Light or dark (t)" onClick={switchTheme}>
          ◐
        </button>
        <button
          type="button"
          class="quiet"
          aria-label="Keyboard help"
          title="Keys (?)"
          onClick={() => setHelping(true)}
        >
          ?
        </button>
      </span>
      {helping && <Help onClose={() => setHelping(false)} />}
    </header>
  );
}
