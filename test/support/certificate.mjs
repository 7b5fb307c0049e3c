import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";

function der(tag, ...parts) {
	const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
	const { length } = body;
	const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
	return Buffer.concat([Buffer.from([tag, ...size]), body]);
}
const sequence = (...parts) => der(0x30, ...parts);
const oid = (hex) => der(6, Buffer.from(hex, "hex"));

/** A fresh `{ key, cert }` for 127.0.0.1. Node can read certificates but not make them, and openssl may be missing. */
export function selfSignedCertificate() {
	const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
	const ecdsaWithSha256 = sequence(oid("2a8648ce3d040302"));
	const name = sequence(der(0x31, sequence(oid("550403"), der(0x0c, "Test server"))));
	const validity = sequence(der(0x17, "200101000000Z"), der(0x18, "99991231235959Z"));
	const altName = sequence(oid("551d11"), der(4, sequence(der(0x87, [127, 0, 0, 1]))));
	const [version, serial] = [der(0xa0, der(2, [2])), der(2, [1])];
	const subjectKey = publicKey.export({ type: "spki", format: "der" });
	const body = sequence(
		version,
		serial,
		ecdsaWithSha256,
		name,
		validity,
		name,
		subjectKey,
		der(0xa3, sequence(altName)),
	);
	const certificate = sequence(body, ecdsaWithSha256, der(3, [0], sign("sha256", body, privateKey)));
	return {
		key: privateKey.export({ type: "pkcs8", format: "pem" }),
		cert: new X509Certificate(certificate).toString(),
	};
}
