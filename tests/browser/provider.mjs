// npm's `oidc-provider`, with a sign-in form that asks only for a login. Run by itself with a redirect URI, it prints its issuer.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import Provider from "oidc-provider";

export const CLIENT = { id: "flowpin", secret: "a secret/with+signs" };
const FORM = `<!doctype html><form method="post"><label>Login <input name="login"></label><button>Enter</button></form>`;

/** `groups` has the groups of each login that it knows, and may change. */
export async function startProvider(redirectUri, groups) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const claims = (sub) => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: groups[sub] });
  const provider = new Provider(issuer, {
    clients: [{ client_id: CLIENT.id, client_secret: CLIENT.secret, redirect_uris: [redirectUri], grant_types: ["authorization_code", "refresh_token"] }],
    claims: { email: ["email", "email_verified"], groups: ["groups"] },
    features: { devInteractions: { enabled: false } },
    rotateRefreshToken: true,
    findAccount: (_, sub) => groups[sub] && { accountId: sub, claims: () => claims(sub) },
  });
  const answer = provider.callback();
  server.on("request", async (request, response) => {
    if (!request.url.startsWith("/interaction/")) return answer(request, response);
    if (request.method === "GET") return response.setHeader("content-type", "text/html").end(FORM);
    const accountId = new URLSearchParams(await text(request)).get("login");
    const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
    grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  });
  return { issuer, stop: () => server.close().closeAllConnections() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(`issuer ${(await startProvider(process.argv[2], { ada: ["platform"] })).issuer}`);
}
