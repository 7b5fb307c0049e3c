// pi-agent-core
export { Agent } from "../agent/agent.ts";
