#pragma once

// Marks what a shared build exports. A static one exports nothing, so that two plug-ins with
// different versions inside can live in one host.
#if defined(MBICA_SHARED)
#define MBICA_API __attribute__((visibility("default")))
#else
#define MBICA_API
#endif
