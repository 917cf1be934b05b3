export interface Certificate {
  key: string;
  cert: string;
}

let made: Promise<Certificate> | undefined;

async function make(): Promise<Certificate> {
  const { generate } = await import("selfsigned");
  // RSA, because every security policy of a load balancer has ciphers for it.
  const pems = await generate([{ name: "commonName", value: "ebb-waker" }], { keySize: 2048, algorithm: "sha256" });
  return { key: pems.private, cert: pems.cert };
}

/** Made on first use. A load balancer checks neither the name nor the dates of a target's certificate. */
export function selfSignedCertificate(): Promise<Certificate> {
  made ??= make();
  return made;
}
