// The Messages API at each of its hosts. The scripted server itself checks the history and its signatures.
import { createHash, createHmac } from "node:crypto";
import { encodeEventStreamMessage } from "@copilotkit/aimock";
import { checkBearer, KEY } from "./chat.js";
import { refuseIf, sse } from "./front.js";

export const AWS_KEYS = { AWS_ACCESS_KEY_ID: "AKIDDUMMYFORTESTS000", AWS_SECRET_ACCESS_KEY: KEY };

function noteThinking(body, front) {
  for (const { content } of body.messages) for (const { thinking } of content) front.returned.add(thinking);
  return body;
}

export const messages = {
  authorize: checkBearer,
  error: (_status, message) => ({ type: "error", error: { type: "invalid_request_error", message } }),
  tooLong: (counted, most) => `prompt is too long: ${counted} tokens > ${most} maximum`,
  read({ url, headers, body }, front) {
    refuseIf(!/^(\/anthropic)?\/v1\/messages$/.test(url), `No route ${url}`, 404);
    refuseIf(!headers["anthropic-version"], "anthropic-version: header is required");
    return noteThinking(body, front);
  },
  write: (_reply, _front, events) => events.map((event) => `event: ${event.type}\n${sse(event)}`).join(""),
};

export const foundry = {
  ...messages,
  authorize: ({ headers }) =>
    refuseIf(headers["x-api-key"] !== KEY, "Access denied due to invalid subscription key.", 401),
};

/** The model is in the path, and the version in the body. */
function routed(pattern, extras) {
  return ({ url, body: { anthropic_version, ...body } }, front) => {
    const [, model] = pattern.exec(decodeURIComponent(url)) ?? [];
    refuseIf(!model, "The provided model identifier is invalid.");
    refuseIf(!anthropic_version, "anthropic_version: Field required");
    for (const name of extras) refuseIf(name in body, `${name}: Extra inputs are not permitted`);
    return noteThinking({ ...body, model }, front);
  };
}

export const vertex = {
  ...messages,
  read: routed(
    /^\/v1\/projects\/dummy-project\/locations\/global\/publishers\/anthropic\/models\/(.+):streamRawPredict$/,
    ["model"],
  ),
};

/** Signature Version 4, worked out from what arrived. */
function checkSignature({ method, url, headers, raw }) {
  const [, keyId, scope, names, given] =
    /^AWS4-HMAC-SHA256 Credential=(\w+)\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/.exec(headers.authorization) ??
    [];
  refuseIf(keyId !== AWS_KEYS.AWS_ACCESS_KEY_ID, "The security token included in the request is invalid.", 403);
  refuseIf(!scope.endsWith("/eu-west-1/bedrock/aws4_request"), "Credential should be scoped to a valid region.", 403);
  const hash = (data) => createHash("sha256").update(data).digest("hex");
  const signed = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = [method, url.split("/").map(encodeURIComponent).join("/"), "", signed.join(""), names, hash(raw)];
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash(canonical.join("\n"))].join("\n");
  const expected = [...scope.split("/"), toSign].reduce(
    (key, data) => createHmac("sha256", key).update(data).digest(),
    `AWS4${KEY}`,
  );
  refuseIf(
    expected.toString("hex") !== given,
    "The request signature we calculated does not match the signature you provided.",
    403,
  );
}

export const bedrock = {
  authorize: (sent) => (sent.headers.authorization?.startsWith("Bearer") ? checkBearer(sent) : checkSignature(sent)),
  contentType: "application/vnd.amazon.eventstream",
  error: (_status, message) => ({ message }),
  tooLong: () => "Input is too long for requested model.",
  read: routed(/^\/model\/[a-z]+\.anthropic\.(.+?)(?:-v1:0)?\/invoke-with-response-stream$/, ["model", "stream"]),
  write: (_reply, _front, events) =>
    Buffer.concat(
      events.map((event) =>
        encodeEventStreamMessage("chunk", { bytes: Buffer.from(JSON.stringify(event)).toString("base64") }),
      ),
    ),
};
