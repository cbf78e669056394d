---@meta benchbox.sql

---What a dialect adds to '...', "...", -- and /* */.
---@class benchbox.Syntax
---@field dollar_quotes? boolean $$...$$ and $tag$...$tag$
---@field nested_comments? boolean
---@field escape_strings? boolean Backslashes escape in E'...'.
---@field backslash_escapes? boolean Backslashes escape in '...'; with `backticks`, in the other quotes too.
---@field backticks? boolean `name`
---@field brackets? boolean [name]
---@field hash_comments? boolean # to the end of the line
---@field slash_comments? boolean // to the end of the line
---@field triple_quotes? boolean '''...''' and """..."""
---@field trigger_bodies? boolean CREATE TRIGGER ... BEGIN ...; END
---@field atomic_bodies? boolean CREATE FUNCTION ... BEGIN ATOMIC ...; END
---@field script_blocks? boolean BEGIN ...; END, nested, alone or as a procedure's body
---@field mysql_comments? boolean -- needs a space after it, and /*! ... */ and /*M! ... */ are code.
---@field plain_backticks? boolean `name`, in which a backslash never escapes; "..." is then read as '...' is.
---@field delimiter_lines? boolean DELIMITER // changes what ends a statement.
---@field inline_copy? boolean In a script, rows follow COPY ... FROM STDIN, up to a line `\.`.

---@class benchbox.SplitStatement
---@field sql string Without the comments round it (a /*+ hint */ stays), and without its semicolon.
---@field line integer
---@field comments string[] Those before it, without their delimiters.

---@class benchbox.SplitStatements
---@field [integer] benchbox.SplitStatement
---@field loose_comments? { text: string, line: integer }[] Inside a statement, on the line where one ends, or after the last.

---@class benchbox.sql
local sql = {}

---@param text string
---@param syntax? benchbox.Syntax
---@return benchbox.SplitStatements?
---@return string? message
---@return integer? line
function sql.split(text, syntax) end

---The text round each `?` that is outside quotes and comments. `??` has become `?`.
---@param statement string
---@param syntax? benchbox.Syntax
---@return string[] fragments One more than there are placeholders.
function sql.fragments(statement, syntax) end

---@param statement string
---@param syntax? benchbox.Syntax
---@return string[] literals Whatever may be a text literal, with its quotes.
---@return string code The other tokens, without comments, and with a space after each.
function sql.literals(statement, syntax) end

---True only for one statement that surely changes nothing. A call of a function that is not a common built-in counts
---as a write.
---@param statement string
---@param syntax? benchbox.Syntax
---@return boolean
function sql.is_read(statement, syntax) end

return sql
