import { hostname } from "node:os";
import { expect, test } from "vitest";
import { isLoopback, ownOrigins } from "./access.ts";

test("only a loopback address goes without the warning", () => {
	const addresses = ["127.0.0.1", "127.0.0.2", "::1", "0.0.0.0", "::", "192.0.2.1", "2001:db8::1"];
	expect(addresses.filter(isLoopback)).toEqual(["127.0.0.1", "127.0.0.2", "::1"]);
});

test("a server is known by the names of the address that it listens on", () => {
	expect(ownOrigins({ address: "::1", port: 81 }, "::1")).toContain("http://[::1]:81");
	expect(ownOrigins({ address: "192.0.2.1", port: 80 }, "Box.test")).toEqual(["http://192.0.2.1", "http://box.test"]);
	expect(ownOrigins({ address: "0.0.0.0", port: 81 }, "0.0.0.0")).toContain(`http://${hostname().toLowerCase()}:81`);
});
