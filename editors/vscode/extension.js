// Starts `doall lsp` for Doall files. The highlighting is in package.json, and works without it.
"use strict";

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("doall").get("path"), args: ["lsp"] };
  client = new LanguageClient("doall", "Doall", server, {
    documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "doall" })),
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.doall") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
