import { servedName } from "../catalog.js";
import { NO_KEY, type Provider } from "../provider.js";
import { cloudClient, cloudFacts, cloudKey, credentialsFrom, required, splitHeaders, variablesSet } from "./cloud.js";

interface IdentityModule {
  DefaultAzureCredential: new () => object;
  getBearerTokenProvider(credential: object, scope: string): () => Promise<string>;
}

const fromLibrary = credentialsFrom({
  packageName: "@azure/identity",
  cloud: "Azure",
  instead: "set ANTHROPIC_FOUNDRY_API_KEY",
  start: (identity: IdentityModule) =>
    identity.getBearerTokenProvider(new identity.DefaultAzureCredential(), "https://ai.azure.com/.default"),
});

export const foundry: Provider = {
  name: "foundry",
  keyVariable: "ANTHROPIC_FOUNDRY_API_KEY",
  addressVariable: "ANTHROPIC_FOUNDRY_BASE_URL",
  switchVariable: "CLAUDE_CODE_USE_FOUNDRY",
  marksCache: true,
  screensEffort: true,
  searchesWeb: true,
  usualAddress: () =>
    `https://${required("Foundry resource", "ANTHROPIC_FOUNDRY_RESOURCE")}.services.ai.azure.com/anthropic`,
  baseOf: (address) => address.replace(/\/v1(\/messages)?$/, "").replace(/\.azure\.com$/, "$&/anthropic"),
  keyFor: () => cloudKey("ANTHROPIC_FOUNDRY_API_KEY", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH"),
  extrasFor: (apiKey) =>
    apiKey === NO_KEY
      ? { secrets: variablesSet("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD") }
      : {},
  factsOf: (model, _connection, list) =>
    cloudFacts(model, false, () => list({ name: servedName(model), seller: "anthropic" })),
  async authorize(connection) {
    const { common, bearer, version } = await splitHeaders(connection);
    const { apiKey } = connection;
    const headers = { ...common, "anthropic-version": version };
    if (apiKey === NO_KEY) return { ...headers, authorization: `Bearer ${await fromLibrary(connection)}` };
    return bearer.authorization ? { ...headers, "x-api-key": apiKey } : headers;
  },
  open: async (transport) =>
    cloudClient(transport, {
      route: (model) => ({ path: "/v1/messages", fields: { model: servedName(model), stream: true } }),
    }),
};
