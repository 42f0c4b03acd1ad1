// Prints what Google's Node libraries get from their default credentials.
const { Storage } = require("@google-cloud/storage");
const { GoogleAuth } = require("google-auth-library");

async function main() {
  const auth = new GoogleAuth();
  console.log("access", await auth.getAccessToken());
  const client = await auth.getIdTokenClient("https://app.example");
  const headers = await client.getRequestHeaders();
  console.log("id", headers.get("authorization").split(" ")[1]);
  const file = new Storage().bucket("acme-reports").file("january.csv");
  const [url] = await file.getSignedUrl({ version: "v4", action: "read", expires: Date.now() + 300_000 });
  console.log("signature", url);
  console.log("email", (await auth.getCredentials()).client_email);
  console.log("project", await auth.getProjectId());
}

main();
