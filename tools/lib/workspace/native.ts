/** The files in a build's `native/` that come from a package of their own for each system. */
export const RIPGREP = process.platform === 'win32' ? 'rg.exe' : 'rg';

/** On Windows only. */
export const FFI_ADDON = `ffi-win32-${process.arch}.node`;
