/** To paste at https://api.slack.com/apps, under "From a manifest". */
export const MANIFEST = {
	display_information: { name: "Reins", description: "A coding agent" },
	features: {
		bot_user: { display_name: "reins", always_online: false },
		app_home: { messages_tab_enabled: true, messages_tab_read_only_enabled: false },
	},
	oauth_config: {
		scopes: {
			bot: [
				"app_mentions:read",
				"chat:write",
				"files:read",
				"files:write",
				...["channels", "groups", "im", "mpim"].flatMap((kind) => [`${kind}:history`, `${kind}:read`]),
			],
		},
	},
	settings: {
		socket_mode_enabled: true,
		interactivity: { is_enabled: true },
		event_subscriptions: {
			bot_events: ["app_mention", "message.channels", "message.groups", "message.im", "message.mpim"],
		},
	},
};
