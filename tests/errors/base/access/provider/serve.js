// oidc-provider with its defaults and its own sign-in pages: node serve.js PORT REDIRECT_URI
import Provider from "oidc-provider";

const [port, redirectUri] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "errata", client_secret: "secret", redirect_uris: [redirectUri] }],
  claims: { email: ["email", "email_verified"] },
  findAccount: (_context, name) => ({
    accountId: name,
    claims: () => ({ sub: name, email: `${name}@example.com`, email_verified: name !== "unverified" }),
  }),
});
provider.listen(Number(port), "127.0.0.1", () => console.log("listening"));
