// Why a queue server cannot be used, in words that say what to do and hold no password.
import { codeOf, messageOf } from "../../base/errors.js";
import { passwordsIn, withoutPassword } from "../../config/queue-url.js";

function adviceOn(said: string, { protocol }: URL): string | undefined {
  const example = protocol.startsWith("redis")
    ? `${protocol}//:password@host`
    : `${protocol}//user:password@host/database`;
  if (/NOAUTH|client password must be/.test(said)) return `it needs a password, as in ${example}.`;
  if (/self.signed cert|unable to (verify|get).* certificate/i.test(said))
    return `its certificate is not trusted (${said}). Set NODE_EXTRA_CA_CERTS to the file of the authority that signed it.`;
  if (protocol === "redis:" && /ECONNRESET|EPIPE|Connection is closed/.test(said))
    return `it closed the connection (${said}). If it uses TLS, write rediss://.`;
  return undefined;
}

export function describeFailure(error: unknown, address: string): string {
  const said = messageOf(error) || (codeOf(error) ?? "it gave no reason");
  return passwordsIn(address).reduce((text, password) => text.replaceAll(`:${password}@`, ":***@"), said);
}

export function describeRefusal(error: unknown, address: string): string {
  const url = new URL(withoutPassword(address));
  let said = describeFailure(error, address);
  // With its colon left out, a password passes for the user's name.
  if (url.username && passwordsIn(address).length === 0) {
    url.username = "***";
    said = said.replace(/(user|role|database) "[^]*"/, '$1 "***"');
  }
  return `The queue at ${url.href} cannot be used: ${adviceOn(said, url) ?? said}`;
}
