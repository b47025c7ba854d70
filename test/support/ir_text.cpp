#include "support/ir_text.hpp"

#include <algorithm>
#include <map>
#include <regex>
#include <sstream>

namespace pelemay::test {
namespace {

using namespace ir;

class Parser {
 public:
  Parser(const std::string& text, Level level) : function{level}, lines_(text) {
    std::string line;
    function.root = region(line);
    function.root.body.insert(function.root.body.begin(), constants_.begin(), constants_.end());
  }

  Function function;

 private:
  // This leaves `line` at the one that closes the region.
  Region region(std::string& line) {
    Region region;
    while (std::getline(lines_ >> std::ws, line) && !line.starts_with('}')) {
      if (line.starts_with("output")) {
        region.outputs = values(line.substr(6));
      } else if (!line.starts_with(';')) {
        region.body.push_back(instruction(line));
      }
    }
    return region;
  }

  Instruction instruction(std::string line) {
    static const std::regex form(
        R"((?:(.*) = )?(\w+)([.\w]*)(?:\[(.*)\])?(.*?)(?: as (.*?))?( \{)?)");
    std::smatch match;
    if (!std::regex_match(line, match, form)) throw std::invalid_argument(line);
    const auto* const row = std::ranges::find(kOps, match.str(2), &OpInfo::name);
    if (row == kOps.end()) throw std::invalid_argument(line);

    Instruction parsed{static_cast<Op>(row - kOps.begin()), values(match[5])};
    for (const auto& [flag, name] : kFlagNames)
      parsed.flags |= match.str(3).find(name) != std::string::npos ? flag : 0;
    if (row->immediate == Immediate::Number || row->immediate == Immediate::Bits)
      parsed.immediate = match[4].matched ? std::stoll(match[4]) : 0;
    while (immediate_text(parsed.op, parsed.immediate) != match[4]) {
      if (++parsed.immediate > 1024) throw std::invalid_argument(line);
    }
    parsed.parameters = values(match[6]);
    parsed.results = values(match[1]);
    while (line.ends_with('{')) parsed.regions.push_back(region(line));
    return parsed;
  }

  Values values(const std::string& text) {
    std::istringstream words(text);
    Values all;
    for (std::string word; words >> word;) all.push_back(value(word));
    return all;
  }

  // A word is a use (%x), a definition (%x:i64), or a constant (7:i64, true).
  Value value(std::string word) {
    if (word == "true" || word == "false") word = word == "true" ? "1:bool" : "0:bool";
    if (named_.contains(word)) return named_[word];
    const size_t colon = word.find(':');
    const auto* const type = std::ranges::find(kTypeNames, word.substr(colon + 1));
    if (type == kTypeNames.end()) throw std::invalid_argument(word);
    const Value defined{static_cast<uint32_t>(function.types.size())};
    function.types.push_back(static_cast<Type>(type - kTypeNames.begin()));
    if (word.starts_with('%')) return named_[word.substr(0, colon)] = defined;

    const Wide number = *type == "f64" ? to_immediate(std::stod(word)) : std::stoll(word);
    constants_.push_back({.op = Op::Const, .immediate = number, .results = {defined}});
    return named_[word] = defined;
  }

  std::istringstream lines_;
  std::map<std::string, Value> named_;
  std::vector<Instruction> constants_;
};

void order_by_use(Region& region) {
  std::map<Value, Instruction> waiting;
  std::vector<Instruction> ordered;
  const std::function<void(const Values&)> need = [&](const Values& values) {
    for (const Value value : values) {
      auto found = waiting.extract(value);
      if (!found) continue;
      need(found.mapped().operands);
      ordered.push_back(std::move(found.mapped()));
    }
  };
  for (Instruction& each : region.body) {
    if (info(each.op).is_pure() || info(each.op).effect == Effect::PerElement) {
      waiting[each.result()] = each;
      continue;
    }
    need(each.operands);
    for (Region& inner : each.regions) {
      order_by_use(inner);
      walk(inner, [&](const Instruction& user) {
        need(user.operands);
        for (const Region& innermost : user.regions) need(innermost.outputs);
      });
      need(inner.outputs);
    }
    ordered.push_back(std::move(each));
  }
  need(region.outputs);
  region.body = std::move(ordered);
}

}  // namespace

Function parse(const std::string& text, Level level) { return Parser(text, level).function; }

std::string print_in_order_of_use(Function function) {
  order_by_use(function.root);
  return print(function);
}

}  // namespace pelemay::test
