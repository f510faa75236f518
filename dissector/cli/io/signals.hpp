// What signals do: they end the program without leaving temporary files, and the first Ctrl-C lets a pipe
// end.
#pragma once

namespace rdmascope::cli {

/// A signal that ends the program removes this file first. `name` must last until it is withdrawn.
void remove_on_signal(const char* name);
void withdraw_from_removal(const char* name);

/// Before a file is mapped. If its pages are then lost, the program ends with a message and exit status 2.
void explain_bus_errors();

/// Ctrl-C reaches every program of a pipeline. rdmadump then writes what it has and closes the pipe, and the
/// user wants the report of that. So while this object exists, the first Ctrl-C only prints a note.
class InterruptGrace {
public:
    /// It does nothing unless a pipe is to be read.
    explicit InterruptGrace(bool reads_pipe);
    ~InterruptGrace();
    InterruptGrace(const InterruptGrace&) = delete;
    InterruptGrace& operator=(const InterruptGrace&) = delete;
};

}  // namespace rdmascope::cli
