-- A session in Neovim, with its own client of the protocol. What it sees goes to seen.json.
local seen = {}
local buffer = vim.api.nvim_get_current_buf()
local client = vim.lsp.start_client({
  cmd = { vim.env.DOALL, "lsp" },
  root_dir = vim.fn.getcwd(),
  flags = { debounce_text_changes = 0 },
})
vim.lsp.buf_attach_client(buffer, client)

local function wait_for_diagnostics(count)
  assert(vim.wait(60000, function() return #vim.diagnostic.get(buffer) == count end), "no diagnostics came")
  return vim.diagnostic.get(buffer)
end

local function ask(method, pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern, "c") > 0, pattern)
  local parameters = vim.lsp.util.make_position_params(0, "utf-16")
  return vim.lsp.buf_request_sync(buffer, "textDocument/" .. method, parameters, 60000)[client].result
end

local mistake = wait_for_diagnostics(1)[1]
local line = vim.fn.getline(mistake.lnum + 1)
seen.mistake = { message = mistake.message, text = line:sub(mistake.col + 1, mistake.end_col) }
vim.api.nvim_buf_set_text(buffer, mistake.lnum, mistake.col, mistake.lnum, mistake.end_col, { "total" })
wait_for_diagnostics(0)

seen.type = ask("hover", [[", \zstotal]]).contents.value
seen.verdict = ask("hover", [[\<do\>]]).contents.value
local definition = ask("definition", "twice")
seen.definition = { vim.uri_to_fname(definition.uri), definition.range.start.line }
vim.lsp.util.apply_text_edits(ask("formatting", "fn"), buffer, "utf-16")
vim.cmd("silent write")

seen.groups = {}
for _, pattern in ipairs({ "import", "main", "f64", "0\\.\\.", "\\.\\.", "0\\.5", "print", "size =", "#", "\\\\n" }) do
  vim.fn.cursor(1, 1)
  local place = vim.fn.searchpos(pattern, "c")
  table.insert(seen.groups, vim.fn.synIDattr(vim.fn.synID(place[1], place[2], 1), "name"))
end
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("qall!")
