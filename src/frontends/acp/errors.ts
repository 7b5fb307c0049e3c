// The error codes of JSON-RPC and of ACP.
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const AUTH_REQUIRED = -32000;
export const NOT_FOUND = -32002;
