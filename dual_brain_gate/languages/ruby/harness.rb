# Runs RSpec or Minitest in the sandbox, and writes a TestResult, as a line of JSON, for each test as it ends.
# Arguments: the framework, the snapshot's root, the results file, a pattern for tests, and the test files.

module DualBrainGate
  FRAMEWORK, ROOT, RESULTS, TEST_PATTERN, *FILES = ARGV
  TESTS = Regexp.new(TEST_PATTERN)

  class << self
    def start
      use_bundle if ENV["BUNDLE_GEMFILE"]
      ARGV.clear
      FRAMEWORK == "rspec" ? rspec : minitest
    end

    def write(record)
      require "json" # only now, so that the project chooses its version
      File.write(RESULTS, "#{JSON.generate(record)}\n", mode: "a")
    end

    def describe(error, is_assertion = false)
      frames = error.backtrace || []
      # Ruby blames a call with the wrong arguments on the method that was called.
      frames = frames.drop(1) if error.is_a?(ArgumentError) && error.message.match?(/wrong number of|keywords?:/)
      message = error.message.dup.force_encoding("UTF-8").scrub.strip
      message = "#{error.class}: #{message}" unless is_assertion
      own = frames.select { |frame| frame.start_with?(ROOT) }.first(20)
      { outcome: is_assertion ? "assertion" : "broken", message: message, output: own.join("\n") }
    end

    def loading(file)
      yield
    rescue ScriptError, StandardError => e
      write(path: file, name: "", ran_project: false, **describe(e))
    end

    def watch
      @ran_project = false
      @started = Time.now
      @trace ||= TracePoint.new(:call, :b_call) do |event|
        next unless event.path.start_with?(ROOT) && !TESTS.match?(event.path.delete_prefix(ROOT))

        @ran_project = true
        event.disable
      end
      @trace.enable
    end

    def result(file, name, definition, outcome)
      @trace.disable
      write(path: file, name: name, definition: definition, ran_project: @ran_project,
            seconds: (Time.now - @started).clamp(0, 3600), **outcome)
    end

    private

    # A bundle may lack only a linter. Then the installed gems will do, or a test names the one that it needs.
    def use_bundle
      require "bundler"
      Bundler.setup
      require FRAMEWORK == "rspec" ? "rspec/core" : "minitest"
    rescue ScriptError, StandardError
      environment = defined?(Bundler) ? Bundler.original_env : ENV.to_h
      exec(environment.reject { |name, _| name == "BUNDLE_GEMFILE" }, RbConfig.ruby, __FILE__, *ARGV, unsetenv_others: true)
    end

    def rspec
      require "rspec/core"
      RSpec::Core::Configuration.prepend(Loading)
      RSpec::Core::Formatters.register(Formatter, :example_started, :example_finished)
      RSpec::Core::Reporter.prepend(Trouble)
      RSpec::Core::Runner.run(["--format", Formatter.name, "--order", "defined", "--no-fail-fast", *FILES])
      write("finished")
    end

    def minitest
      FILES.each { |file| loading(file) { require file } }
      require "minitest"
      Minitest::Test.prepend(EachTest)
      Minitest.singleton_class.prepend(Finishing)
      ARGV.replace(%w[--seed 1])
      Minitest.autorun
    end
  end

  # RSpec would give up on all files when one does not load.
  module Loading
    def load(file)
      DualBrainGate.loading(file) { super }
    end
  end

  module Trouble
    def notify_non_example_exception(error, _context)
      FILES.each { |file| DualBrainGate.write(path: file, name: "", ran_project: false, **DualBrainGate.describe(error)) }
      super
    end
  end

  class Formatter
    def initialize(_output); end

    def example_started(notification)
      @name = notification.example.full_description.strip # later it may hold the values that were compared
      @own_name = notification.example.metadata[:description].to_s
      DualBrainGate.watch
    end

    def example_finished(notification)
      example = notification.example
      error = example.exception
      error = error.all_exceptions.first if error.respond_to?(:all_exceptions)
      outcome = { outcome: example.execution_result.status == :passed ? "passed" : "skipped" }
      outcome = DualBrainGate.describe(error, error.class.to_s.match?(/^RSpec::.*Expectation/)) if error
      DualBrainGate.result(File.expand_path(example.metadata[:rerun_file_path]), @name, @own_name, outcome)
    end
  end

  module EachTest
    def run
      places = [method(name).source_location, (Object.const_source_location(self.class.name) rescue nil)]
      file = (places.compact.map(&:first) & FILES).first
      DualBrainGate.watch
      super.tap do |ran|
        problem = ran.failure unless ran.skipped?
        outcome = { outcome: ran.skipped? ? "skipped" : "passed" }
        outcome = DualBrainGate.describe(problem.error, problem.error.equal?(problem)) if problem
        definition = name[/^test_\d{4}_(.*)/, 1] || "#{self.class.name.to_s.gsub('::', '.')}.#{name}"
        DualBrainGate.result(file.to_s, "#{self.class.name}##{name}", definition, outcome)
      end
    end
  end

  module Finishing
    def run(*)
      super.tap { DualBrainGate.write("finished") }
    end
  end
end

DualBrainGate.start
