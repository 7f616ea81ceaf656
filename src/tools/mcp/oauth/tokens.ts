import { type AuthProvider, refreshAuthorization } from "@modelcontextprotocol/client";
import { messageOf } from "../../../base/errors.js";
import { timedFetch } from "../capped-fetch.js";
import { readLogin, saveLogin } from "./stored-login.js";

/** The server takes no call until the user has logged in. */
export class LoginNeeded extends Error {}

/** The token for one server's requests. A run renews it when the server turns it down, and never asks for a new login. */
export class Tokens implements AuthProvider {
  /** Every token of this run, to be hidden wherever the server quotes one. */
  readonly secrets = new Set<string>();
  readonly #path: string;
  readonly #advice: string;
  #current: string | undefined;
  #renewing: Promise<void> | undefined;

  constructor(path: string, serverName: string) {
    this.#path = path;
    this.#advice = `Run \`brood login ${serverName}\``;
    this.#adoptStored();
  }

  async token(): Promise<string | undefined> {
    return this.#current;
  }

  /** Calls that are turned down together share one renewal, since a refresh token may serve only once. */
  onUnauthorized(): Promise<void> {
    this.#renewing ??= this.#renew().finally(() => (this.#renewing = undefined));
    return this.#renewing;
  }

  async #renew(): Promise<void> {
    // Another run may have renewed it, or the user may have logged in since.
    if (this.#adoptStored()) return;
    const login = readLogin(this.#path);
    if (!login) throw new LoginNeeded(`it needs a login (status 401). ${this.#advice}, or check its headers.`);
    const { client, tokens, discovery, resource } = login;
    if (!tokens.refresh_token) throw new LoginNeeded(`its login has expired. ${this.#advice}.`);
    try {
      const renewed = await refreshAuthorization(discovery.authorizationServerUrl, {
        metadata: discovery.authorizationServerMetadata,
        clientInformation: client,
        refreshToken: tokens.refresh_token,
        resource,
        fetchFn: timedFetch,
      });
      await saveLogin(this.#path, { ...login, tokens: renewed });
      this.#adoptStored();
    } catch (error) {
      if (this.#adoptStored()) return;
      throw new LoginNeeded(`its login could not be renewed (${messageOf(error)}). ${this.#advice}.`);
    }
  }

  /** Whether the file has another token than the one in use. */
  #adoptStored(): boolean {
    const tokens = readLogin(this.#path)?.tokens;
    if (!tokens || tokens.access_token === this.#current) return false;
    this.#current = tokens.access_token;
    this.secrets.add(tokens.access_token).add(tokens.refresh_token ?? "");
    return true;
  }
}
