import type { LanguageModelV3 } from "@ai-sdk/provider";
import * as z from "zod";
import { assumedInfo, servedName } from "../catalog.js";
import { type Connection, type Credentials, NO_KEY, type Provider } from "../provider.js";

/** A language model of the AI SDK, such as `xai("grok-4")`. */
export interface CustomModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}
type CustomModels = Record<string, CustomModel>;

export const customModelSchema = z.custom<CustomModel>((value) => {
  const { specificationVersion = "", doStream } = (value ?? {}) as Partial<CustomModel>;
  return ["v3", "v4"].includes(specificationVersion) && typeof doStream === "function";
}, "must be a language model of the AI SDK, version 6 or 7");

// A connection is plain data, so in place of a key it holds a number by which its models are found.
const registered: WeakRef<CustomModels>[] = [];

/** The caller keeps `models` for as long as they are in use. */
export function credentialsFor(models: CustomModels): Credentials {
  return { apiKey: Object.keys(models).length > 0 ? String(registered.push(new WeakRef(models)) - 1) : NO_KEY };
}

function find({ apiKey }: Connection, model: string): CustomModel | undefined {
  const models = registered[Number(apiKey)]?.deref() ?? {};
  return Object.hasOwn(models, servedName(model)) ? models[servedName(model)] : undefined;
}

export const custom: Provider = {
  name: "custom",
  keyVariable: "the credentials of your own model",
  addressVariable: "the address of your own model",
  modelChoices: "custom/ and a name in the library's option customModels",
  staysOnMainThread: true,
  usualAddress: () => "http://localhost",
  async factsOf(model, connection, list) {
    const found = find(connection, model);
    return found ? list({ name: found.modelId, seller: found.provider.split(".")[0] }) : {};
  },
  async open({ connection }) {
    const { sendToCustom } = await import("../ai-sdk/custom.js");
    return {
      send: (request, watcher) => sendToCustom(find(connection, request.model.id) as LanguageModelV3)(request, watcher),
      lookUp: async (model, _signal, assumed = assumedInfo(model)) =>
        find(connection, model)
          ? assumed
          : { fault: "unknown_model", message: `customModels has no ${servedName(model)}.`, maybeBilled: false },
    };
  },
};
