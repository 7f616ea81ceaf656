import { type Attempt, parseVisibly, type DataSource } from "./source.js";
import { recall, remember } from "./stored.js";

const TIMEOUT_MS = 60_000;
const OFFLINE =
  "The viewer does not answer, so this page may be out of date. Start `brood view` again, and the page catches up.";
const UNSENT =
  "The viewer did not answer, so this may not have reached the run. It is not sent again by itself: once `brood view` is back, try again.";

/** A token from the address. It is stored only once it has worked, since an old link must not replace a good one. */
let offered: string | undefined;

/** Moves the token out of the address, so that no link, bookmark or step back holds it. */
function takeToken(): void {
  const [path, query] = location.hash.split("?");
  const params = new URLSearchParams(query);
  const token = params.get("token");
  if (token === null) return;
  offered = token;
  params.delete("token");
  history.replaceState(null, "", params.size > 0 ? `${path}?${params}` : path);
}

async function request<Value>(path: string, params: object = {}, body?: object): Promise<Value> {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  const token = offered;
  function lost(): never {
    throw new Error(body ? UNSENT : OFFLINE);
  }
  const response = await fetch(`api/${path}?${new URLSearchParams(given)}`, {
    headers: { authorization: `Bearer ${token ?? recall("token") ?? ""}` },
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch(lost);
  if (token !== undefined) {
    if (offered === token) offered = undefined;
    if (response.status === 401) return request(path, params, body);
    remember("token", token);
  }
  const value = parseVisibly<Value & { error?: string }>(await response.text().catch(lost));
  if (!response.ok) throw new Error(value.error);
  return value;
}

export function serverSource(): DataSource {
  takeToken();
  addEventListener("hashchange", takeToken);
  const runPath = (run: string): string => `runs/${encodeURIComponent(run)}`;
  const agentPath = (run: string, agent: string): string => `${runPath(run)}/agents/${encodeURIComponent(agent)}`;
  const about = <Value>({ run, agent, attempt }: Attempt, what: string, params: object): Promise<Value> =>
    request(`${agentPath(run, agent)}/${what}`, { ...params, attempt });
  return {
    runs: () => request("runs"),
    run: (run, cursor) => request(runPath(run), { cursor }),
    agent: (run, agent) => request(agentPath(run, agent)),
    workflow: (run, agent, after) => request(`${agentPath(run, agent)}/workflow`, { after }),
    transcript: (of, spot, after) => about(of, "transcript", { ...spot, after }),
    entry: (of, record) => about(of, "entry", { record }),
    output: (of, record, page) => about(of, "output", { record, page }),
    search: (run, text, page) => request(`${runPath(run)}/search`, { text, page }),
    control: (run, body) => request(`${runPath(run)}/control`, {}, body),
  };
}
