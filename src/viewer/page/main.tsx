import { render, type VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import { exportSource } from "./export-source.js";
import { Notice } from "./parts.js";
import { useRoute } from "./route.js";
import { RunList } from "./run-list.js";
import { RunPage } from "./run-page.js";
import { serverSource } from "./server-source.js";
import type { DataSource } from "./source.js";
import { applyTheme } from "./top-bar.js";

function App({ source }: { source: DataSource }): VNode {
  const route = useRoute();
  const [error] = useErrorBoundary();
  const run = source.exportedRun ?? route.run;
  if (error) return <Notice tone="bad">The page failed: {messageOf(error)}</Notice>;
  return run ? <RunPage key={run} id={run} source={source} route={{ ...route, run }} /> : <RunList source={source} />;
}

applyTheme();
const app = document.getElementById("app") as HTMLElement;
exportSource().then(
  (source) => render(<App source={source ?? serverSource()} />, app),
  () => render(<Notice tone="bad">This export is damaged, and cannot be opened.</Notice>, app),
);
