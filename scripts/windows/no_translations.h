// Stands in for libintl.h in the GLib that the Windows checks build. Every message stays in English.
#pragma once

// Windows has no such category.
#define LC_MESSAGES LC_CTYPE

static inline char* gettext(const char* text) { return (char*)text; }
static inline char* dgettext(const char*, const char* text) { return (char*)text; }
static inline char* dcgettext(const char*, const char* text, int) { return (char*)text; }
static inline char* ngettext(const char* one, const char* many, unsigned long count) {
    return (char*)(count == 1 ? one : many);
}
static inline char* dngettext(const char*, const char* one, const char* many, unsigned long count) {
    return ngettext(one, many, count);
}
static inline char* textdomain(const char*) { return (char*)"messages"; }
static inline char* bindtextdomain(const char*, const char* folder) { return (char*)folder; }
static inline char* bind_textdomain_codeset(const char*, const char* codeset) { return (char*)codeset; }
