import { readFileSync } from "node:fs";
import { messageOf, UsageError } from "../../base/errors.js";
import { regional, servedName } from "../catalog.js";
import { withVersion } from "../connection.js";
import { NO_KEY, type Provider } from "../provider.js";
import { cloudClient, cloudFacts, cloudKey, credentialsFrom, required, splitHeaders } from "./cloud.js";

interface GoogleAuthModule {
  GoogleAuth: new (options: object) => { getRequestHeaders(): Promise<Headers> };
}

const regionOf = (): string => required("Google Cloud region", "CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION");

const fromLibrary = credentialsFrom({
  packageName: "google-auth-library",
  cloud: "Google Cloud",
  instead: "put an access token in CLOUDSDK_AUTH_ACCESS_TOKEN",
  start({ GoogleAuth }: GoogleAuthModule, { settings, secrets }) {
    const scopes = "https://www.googleapis.com/auth/cloud-platform";
    const auth = new GoogleAuth({ scopes, projectId: settings?.project, keyFile: secrets?.path });
    return async () => Object.fromEntries(await auth.getRequestHeaders());
  },
});

/** The file's path, and what is secret in it as the file spells it. */
function secretsOfKeyFile(path: string): Record<string, string> {
  try {
    const found = readFileSync(path, "utf8").matchAll(/"(private_key|refresh_token|client_secret)":\s*"([^"]+)"/g);
    return { path, ...Object.fromEntries([...found].map(([, name = "", value = ""]) => [name, value])) };
  } catch (error) {
    throw new UsageError(`GOOGLE_APPLICATION_CREDENTIALS names a file that cannot be read: ${messageOf(error)}`);
  }
}

export const vertex: Provider = {
  name: "vertex",
  keyVariable: "CLOUDSDK_AUTH_ACCESS_TOKEN",
  addressVariable: "ANTHROPIC_VERTEX_BASE_URL",
  switchVariable: "CLAUDE_CODE_USE_VERTEX",
  marksCache: true,
  screensEffort: true,
  usualAddress() {
    const region = regionOf();
    if (region === "global") return "https://aiplatform.googleapis.com";
    return region.includes("-")
      ? `https://${region}-aiplatform.googleapis.com`
      : `https://aiplatform.${region}.rep.googleapis.com`;
  },
  baseOf: withVersion,
  keyFor: () => cloudKey("CLOUDSDK_AUTH_ACCESS_TOKEN", "CLAUDE_CODE_SKIP_VERTEX_AUTH"),
  extrasFor(apiKey) {
    const project = required(
      "Google Cloud project",
      "ANTHROPIC_VERTEX_PROJECT_ID",
      "GOOGLE_CLOUD_PROJECT",
      "GCLOUD_PROJECT",
    );
    const keyFile = apiKey === NO_KEY && process.env.GOOGLE_APPLICATION_CREDENTIALS;
    return { settings: { region: regionOf(), project }, ...(keyFile && { secrets: secretsOfKeyFile(keyFile) }) };
  },
  factsOf(model, { settings }, list) {
    const isRegional = settings?.region !== "global";
    return cloudFacts(model, isRegional, async () => {
      // The list has only the global price, since on Vertex a model's id does not say where it is served.
      const { window, price } = await list({ name: servedName(model), seller: "google" });
      return { window, price: price && isRegional ? regional(price) : price };
    });
  },
  async authorize(connection) {
    const { common, bearer } = await splitHeaders(connection);
    return { ...common, ...(connection.apiKey === NO_KEY ? await fromLibrary(connection) : bearer) };
  },
  async open(transport) {
    const { version } = await splitHeaders(transport.connection);
    const { project, region } = transport.connection.settings ?? {};
    const models = `/projects/${project}/locations/${region}/publishers/anthropic/models`;
    return cloudClient(transport, {
      route: (model) => ({
        path: `${models}/${encodeURIComponent(servedName(model)).replace("%40", "@")}:streamRawPredict`,
        fields: { anthropic_version: version, stream: true },
      }),
    });
  },
};
