#pragma once

/* Marks what a shared build exports. A static one exports nothing, so that two plug-ins with
 * different versions inside can live in one host. */
#if !defined(MBICA_SHARED)
#define MBICA_API
#elif !defined(_WIN32)
#define MBICA_API __attribute__((visibility("default")))
#elif defined(mbica_EXPORTS)
#define MBICA_API __declspec(dllexport)
#else
#define MBICA_API __declspec(dllimport)
#endif
