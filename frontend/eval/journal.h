// Records what Python code changes, so that a dialect can tell what a device branch or loop did to
// the values around it.
//
//   tiles = [64]                Journal::Span span(in);
//   tiles[0] = 128      gives   span.edits() == {{item 0 of tiles, before 64, after 128}}
//   fresh = []; fresh.append(1)   and no edit of the list `fresh`, which is younger than the span.
#pragma once

#include <functional>
#include <map>

#include "frontend/eval/value.h"

namespace tirc::eval {

// A place that holds a value.
struct Slot {
  enum class Kind {
    Variable,   // Of a Scope or a Module.
    Attribute,  // Of an Instance, a Class or a Function.
    Item,       // Of a List or a Dict.
    Contents,   // The length or keys of a container, or the position of an iterator.
  };

  Kind kind;
  Value holder;
  Value key;  // None for Contents.

  bool is(const Slot& other) const;
  // "`x`", "the attribute `x`", "item 0 of this list".
  std::string describe(Interpreter& in) const;
  // Not for Contents. No value unbinds a name.
  void write(Interpreter& in, const MaybeValue& value) const;
  // Makes `error` the outcome of reading it. See Object::doubt.
  void doubt(Interpreter& in, Diagnostic error) const;
};

struct Edit {
  Slot slot;
  MaybeValue before;  // Both are empty for Contents, and for a name that is not bound.
  MaybeValue after;
  Location location;         // Of the last write.
  bool old_was_read = true;  // True too where reads are not watched.
  bool new_was_read = false;
};

class Journal {
 public:
  // Watches the objects that are older than it, for as long as it lives.
  class Span {
   public:
    explicit Span(Interpreter& in, bool watches_reads = false);
    // Records nothing, and calls this ahead of each change.
    Span(Interpreter& in, std::function<void()> before_change);
    Span(const Span&) = delete;
    ~Span();

    // The slots whose values are no longer the same objects, in order of first change.
    std::vector<Edit> edits() const;
    // Puts everything back, but for iterators, which cannot go back.
    void undo();
    // False while the top-level statement of a module runs on demand.
    bool is_watching() const;

   private:
    friend class Journal;
    using Entries = std::vector<std::pair<Value, Value>>;
    struct Record {
      Value holder;
      std::string name;  // Empty for a container or an iterator.
      MaybeValue before;
      Entries entries;
      std::shared_ptr<const Diagnostic> doubt;
      Location location;
      bool is_written = false;
      bool old_was_read = false;
      bool new_was_read = false;
    };

    bool is_older(const Object& object) const;
    Record& record_of(Object& holder, const std::string& name);
    void add_edits_of_container(const Record& record, std::vector<Edit>& edits) const;

    Interpreter& in_;
    const uint64_t epoch_;
    bool watches_reads_ = false;
    std::function<void()> before_change_;
    std::vector<Record> records_;
    std::map<std::pair<const Object*, std::string>, size_t> positions_;
  };

  // What happens while this lives belongs to no open span, and what is made counts as older than
  // all of them.
  class Pause {
   public:
    explicit Pause(Interpreter& in);
    Pause(const Pause&) = delete;
    ~Pause();

   private:
    uint64_t resumed_epoch_;
  };

  // Called ahead of a write to a name of `holder`, or with no name to a container.
  void will_change(Object& holder, const std::string& name = "");
  // `started` is current_epoch() from before the step: a generator may open or close spans itself.
  void has_advanced(Object& iterator, uint64_t started);
  void has_read(Object& holder, const std::string& name, const Value& value);

 private:
  friend struct Slot;
  void record_change(Object& holder, const std::string& name, uint64_t last_epoch, bool by_program);

  std::vector<Span*> spans_;
  uint64_t pauses_ = 0;
};

}  // namespace tirc::eval
