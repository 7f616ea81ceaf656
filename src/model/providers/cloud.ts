// What the three clouds that serve Claude have in common.
import { codeOf, messageOf, UsageError } from "../../base/errors.js";
import { awaitWithin } from "../../base/time-limit.js";
import { assumedInfo, claudePrice, type ListedFacts, regional } from "../catalog.js";
import type { ModelClient } from "../client.js";
import { Endpoint } from "../http/endpoint.js";
import { identityOf } from "../http/headers.js";
import { type MessagesHost, sendMessages } from "../messages/client.js";
import { messagesHeaders } from "../messages/headers.js";
import { type Connection, NO_KEY, type RequestHeaders, type Transport } from "../provider.js";

const CREDENTIALS_TIMEOUT_MS = 30_000;
/** Stands for the key where a gateway has the cloud's credentials, and wants none. */
const UNSIGNED = "unsigned";

export function isOn(variable: string): boolean {
  return /^(1|true|yes|on)$/i.test(process.env[variable]?.trim() ?? "");
}

/** The first of some variables that is set. Its value goes into an address. */
export function required(what: string, ...variables: [string, ...string[]]): string {
  const variable = variables.find((name) => process.env[name]?.trim());
  if (!variable) throw new UsageError(`No ${what}. Set ${variables[0]}.`);
  const value = process.env[variable]?.trim() ?? "";
  if (!/^[\w.:-]+$/.test(value)) throw new UsageError(`${variable} is "${value}", which is no ${what}.`);
  return value;
}

export function variablesSet(...names: string[]): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => (process.env[name]?.trim() ? [[name, process.env[name].trim()]] : [])),
  );
}

/** `skipVariable` says that a gateway stands in front of the cloud. */
export function cloudKey(keyVariable: string, skipVariable: string): string {
  return isOn(skipVariable) ? process.env.ANTHROPIC_AUTH_TOKEN || UNSIGNED : process.env[keyVariable] || NO_KEY;
}

/** The SDK's headers, and apart from them its bearer, if the connection has a key, and the API's version. */
export async function splitHeaders(
  connection: Connection,
): Promise<Record<"common" | "bearer", RequestHeaders> & { version: string }> {
  const { authorization = "", "anthropic-version": version = "", ...common } = await messagesHeaders(connection);
  return { common, version, bearer: [NO_KEY, UNSIGNED].includes(connection.apiKey) ? {} : { authorization } };
}

interface CloudLibrary<Module, Credentials> {
  /** These libraries are large, so whoever needs one installs it. */
  packageName: string;
  cloud: string;
  /** How to do without it. */
  instead: string;
  /** Gives a source of credentials, which keeps them until they expire. */
  start(module: Module, connection: Connection): () => Promise<Credentials>;
}

/** Credentials from the cloud's own library, which knows every place where they may be. Throws a `UsageError` if it has none. */
export function credentialsFrom<Module, Credentials>(
  library: CloudLibrary<Module, Credentials>,
): (connection: Connection) => Promise<Credentials> {
  const { packageName, cloud, instead } = library;
  const sources = new Map<string, Promise<() => Promise<Credentials>>>();
  return async (connection) => {
    const identity = identityOf(connection);
    const source =
      sources.get(identity) ?? import(packageName).then((module: Module) => library.start(module, connection));
    sources.set(identity, source);
    try {
      return await awaitWithin(CREDENTIALS_TIMEOUT_MS, new AbortController().signal, async () => (await source)());
    } catch (error) {
      // The user may sign in, and resume in this same process.
      sources.delete(identity);
      throw new UsageError(
        codeOf(error) === "ERR_MODULE_NOT_FOUND"
          ? `To find your ${cloud} credentials, brood needs a package: npm install ${packageName} (with -g if brood was installed so). Or ${instead}.`
          : `No ${cloud} credentials could be had (${messageOf(error)}). Sign in, or ${instead}.`,
      );
    }
  };
}

/** Anthropic's price if brood knows it, or else what is listed. */
export function cloudFacts(
  model: string,
  isRegional: boolean,
  listed: () => Promise<ListedFacts>,
): Promise<ListedFacts> {
  const price = claudePrice(model);
  return price ? Promise.resolve({ price: isRegional ? regional(price) : price }) : listed();
}

/** No cloud has a free route that tells of a model, so a look-up only makes sure that there are credentials. */
export function cloudClient(transport: Transport, host: MessagesHost): ModelClient {
  return {
    send: sendMessages(new Endpoint(transport), host),
    async lookUp(model, _signal, assumed = assumedInfo(model)) {
      await transport.authorize({ method: "POST", path: host.route(model).path, body: [] });
      return assumed;
    },
  };
}
