// Nightwatch: `npx nightwatch`.

const hub = new URL(process.env.SELENIUM_REMOTE_URL);

module.exports = {
  webdriver: {
    start_process: false,
    host: hub.hostname,
    port: Number(hub.port),
    default_path_prefix: hub.pathname,
    username: hub.username,
    access_key: hub.password,
  },
  plugins: ["touchline/reporters/nightwatch"],

  desiredCapabilities: { browserName: "chrome" },
  launch_url: process.env.APP_URL,
  src_folders: ["tests"],
  output_folder: false,
};
