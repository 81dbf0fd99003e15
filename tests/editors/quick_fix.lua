-- Types LINE over line NUMBER without saving, takes the quick fix, and prints what happened.
local number, line = tonumber(vim.env.NUMBER), vim.env.LINE

local function wait_for(what, condition)
  assert(vim.wait(30000, condition, 10), "timed out waiting for " .. what)
end

local function on_that_line()
  return vim.diagnostic.get(0, { lnum = number - 1 })
end

local function main()
  wait_for("the server", function()
    return #vim.lsp.get_clients({ bufnr = 0 }) > 0
  end)
  vim.api.nvim_buf_set_lines(0, number - 1, number, true, { line })
  wait_for("a diagnostic", function()
    return #on_that_line() > 0
  end)
  local diagnostic = on_that_line()[1]

  vim.api.nvim_win_set_cursor(0, { number, diagnostic.col })
  vim.lsp.buf.code_action({ apply = true })
  wait_for("the diagnostic to clear", function()
    return vim.api.nvim_get_current_line() ~= line and #on_that_line() == 0
  end)
  return { source = diagnostic.source, fixed = vim.api.nvim_get_current_line() }
end

local ok, outcome = pcall(main)
io.stdout:write(vim.json.encode(outcome))
vim.cmd(ok and "quitall!" or "cquit")
