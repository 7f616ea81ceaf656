import { createHash } from "node:crypto";
import { UsageError } from "../../base/errors.js";
import type { Bytes } from "../../transcript/bytes.js";
import { servedName } from "../catalog.js";
import { type Connection, NO_KEY, type OutgoingRequest, type Provider, type RequestHeaders } from "../provider.js";
import { cloudClient, cloudFacts, cloudKey, credentialsFrom, required, splitHeaders, variablesSet } from "./cloud.js";

type AwsCredentials = { accessKeyId: string; secretAccessKey: string; sessionToken?: string };

const regionOf = (): string => required("AWS region", "AWS_REGION", "AWS_DEFAULT_REGION");

const fromLibrary = credentialsFrom({
  packageName: "@aws-sdk/credential-provider-node",
  cloud: "AWS",
  instead: "set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
  start: (module: { defaultProvider(options: object): () => Promise<AwsCredentials> }, { settings }) =>
    module.defaultProvider({ profile: settings?.AWS_PROFILE, clientConfig: { region: settings?.region } }),
});

/** As in AWS's own libraries, a profile outranks keys in the environment. */
function credentialsOf(connection: Connection): AwsCredentials | Promise<AwsCredentials> {
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = connection.secrets ?? {};
  return accessKeyId && secretAccessKey && !connection.settings?.AWS_PROFILE
    ? { accessKeyId, secretAccessKey, sessionToken }
    : fromLibrary(connection);
}

let chunk: Buffer | undefined;

/** A history stays on disk, so it is hashed a piece at a time. */
function hashOf(body: readonly Bytes[]): string {
  const hash = createHash("sha256");
  chunk ??= Buffer.allocUnsafeSlow(64 * 1024);
  for (const piece of body) {
    for (let start = 0; start < piece.length; start += chunk.length)
      hash.update(chunk.subarray(0, piece.copy(chunk, 0, start)));
  }
  return hash.digest("hex");
}

let signer: Promise<typeof import("aws4")> | undefined;

async function signature(connection: Connection, { method, path, body }: OutgoingRequest): Promise<RequestHeaders> {
  const credentials = await credentialsOf(connection);
  const aws4 = await (signer ??= import("aws4").then((module) => module.default));
  const { host, pathname } = new URL(connection.baseURL + path);
  const request = { method, host, path: pathname, service: "bedrock", region: connection.settings?.region };
  const { headers = {} } = aws4.sign({ ...request, headers: { "x-amz-content-sha256": hashOf(body) } }, credentials);
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]));
}

/** Anthropic's own id stands for the profile that may be served from any region. */
function profileOf(model: string): string {
  return servedName(model).replace(/^claude-/, "global.anthropic.$&");
}

export const bedrock: Provider = {
  name: "bedrock",
  keyVariable: "AWS_BEARER_TOKEN_BEDROCK",
  addressVariable: "ANTHROPIC_BEDROCK_BASE_URL",
  switchVariable: "CLAUDE_CODE_USE_BEDROCK",
  marksCache: true,
  screensEffort: true,
  usualAddress: () => `https://bedrock-runtime.${regionOf()}.amazonaws.com`,
  keyFor: () => cloudKey("AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"),
  extrasFor(apiKey) {
    if (apiKey !== NO_KEY) return {};
    const secrets = variablesSet(
      "AWS_ACCESS_KEY_ID",
      "AWS_SECRET_ACCESS_KEY",
      "AWS_SESSION_TOKEN",
      "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    );
    if (Object.values(secrets).some((value) => /[^!-~]/.test(value.replace(/^(Basic|Bearer) /, ""))))
      throw new UsageError("A variable with AWS credentials holds a character that none has. Copy them again.");
    return { settings: { region: regionOf(), ...variablesSet("AWS_PROFILE") }, secrets };
  },
  factsOf: (model, _connection, list) =>
    cloudFacts(model, !/(^|\/)global\./.test(profileOf(model)), () => list({ name: profileOf(model), seller: "aws" })),
  async authorize(connection, request) {
    const { common, bearer } = await splitHeaders(connection);
    return { ...common, ...(connection.apiKey === NO_KEY ? await signature(connection, request) : bearer) };
  },
  async open(transport) {
    const { version } = await splitHeaders(transport.connection);
    return cloudClient(transport, {
      route: (model) => ({
        path: `/model/${encodeURIComponent(profileOf(model))}/invoke-with-response-stream`,
        fields: { anthropic_version: version },
      }),
      unwrap: (await import("../messages/aws-frames.js")).unwrapFrames,
    });
  },
};
