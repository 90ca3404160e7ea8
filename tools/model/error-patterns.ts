/** Patterns for the text of providers' errors. Few providers give a code for the cause, and gateways drop it. */
const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

export const CONTEXT_FULL = anyOf(
  /context[ _-]?(length|window|size|limit)/,
  /(prompt|input|message) (is )?too long/,
  /(input|prompt) token count/,
  /maximum (prompt|model|allowed input) length/,
  /(reduce|exceeds) (the )?(length|max length|maximum number of tokens)/,
  /exceed\w* (\w+ ){0,2}token limit/,
  /range of input length/,
  /`inputs` (tokens|must have less)/,
);

/** The words that come just before the size of the context. */
const BEFORE_SIZE = anyOf(
  /(context|maximum (prompt|model|allowed input)) (length|size|window) (\(|(is|of) (only )?)/,
  /context (is|of) (only )?/,
  /"n_ctx":/,
  /tokens allowed \(/,
  /exceeds the limit of/,
  /token limit:/,
  /for model with/,
  /should be \[1,/,
  /\d (tokens )?>/,
);
export const STATED_WINDOW = new RegExp(`(?:${BEFORE_SIZE.source})\\s*(?<size>\\d{4,}|\\d{1,3}(,\\d{3})+)`, 'i');

export const IMAGE = /image|\bvision|multi-?modal|media.?type|mime.?type|mmproj|content.{0,3} must be a string/i;

export const TOO_MANY_TOOLS = anyOf(
  /tools'?\s?: (array too long|maximum number of items)/,
  /at most \d+ (function declarations|tools)/,
  /more than \d+ tools/,
  /too many tools|tools.limit.(reached|exceeded)/,
);
/** Groq rejects a reply whose call does not match its schema. The model erred, so the tool stays on offer. */
export const INVALID_CALL = /tool_use_failed|tool call validation/i;
/** llama.cpp and Ollama name no tool, only the grammar or the Go type that they failed to make from its schema. */
export const UNNAMED_SCHEMA = /schema|grammar|samplers|ToolFunction|function.parameters/i;
/** Gateways reject this field on every tool but name only the first, which is not to blame. */
export const EAGER_INPUT = /eager_input_streaming/;

/** These come with the status 429 too, but no wait helps. Google gives a free key a limit of 0 on some models. */
export const OUT_OF_CREDIT = anyOf(
  /insufficient.(quota|balance|credits)/,
  /credit.balance/,
  /spend(ing)?.limit|usage_limit_exceeded/,
  /\blimit: 0\b(?!\.\d)/,
);
/** OpenRouter checks the credit against the longest reply that the request allows, and says what it would cover. */
export const AFFORDABLE_OUTPUT = /can only afford (?<tokens>\d+)/;
/** How Anthropic, DeepSeek, OpenAI and Groq say that a model cannot write as much as the request allows. */
export const GREATEST_OUTPUT =
  /max_(?:\w+_)?tokens(?:: \d+ > |.{0,60}?(?:is \[1, ?|supports at most |less than or equal to `?))(?<tokens>\d+)/;
