/// <reference types="node" preserve="true" />
export { nodeHttp } from "./ai/node/http.ts";
export { NodeExecutionEnv, type NodeExecutionEnvOptions } from "./env/node/node-env.ts";
export { SshExecutionEnv, type SshExecutionEnvOptions } from "./env/node/ssh-env.ts";
export { JsonlSessionStorage } from "./log/node/jsonl-storage.ts";
