using Mmap
using MonitorProf
using MonitorProf: OrderedDict, allowed_cpus, on_thread, with_threads_pinned, worker_threads
using Test

const PAGES = 10_000
# The runtime takes some faults of its own.
const SLACK = 200
const CPUS = allowed_cpus()
const HAS_PMU = any(contains(r"^(cpu$|cpu_|armv)"), readdir("/sys/bus/event_source/devices"))

say_skipped(what, reason) = println("SKIPPED $what: $reason")

function touch_fresh_pages(count = PAGES)
    pages = Mmap.mmap(Vector{UInt8}, count * Mmap.PAGESIZE)
    for at in 1:Mmap.PAGESIZE:length(pages)
        pages[at] = 1
    end
    finalize(pages)
end

about(count, expected) = expected <= count <= expected + SLACK

function group_file(text)
    path = joinpath(mktempdir(), "PLANTED.txt")
    write(path, "SHORT Planted\n\n$text\n\nLONG\nAt length.\n")
    return path
end

const PLANTED = group_file("""
    EVENTSET
    PMC0 page-faults
    PMC1 emulation-faults

    METRICS
    Twice the faults 2*PMC0
    Undefined PMC0/PMC1""")

function printed_by(f)
    return mktemp() do path, io
        redirect_stdout(f, io)
        flush(io)
        read(path, String)
    end
end

touch_fresh_pages(1)

@testset "MonitorProf" begin
    include("session.jl")
    include("perfmon.jl")
    include("regions.jl")

    @testset "the package is sound" begin
        @test isempty(detect_ambiguities(MonitorProf; recursive = true))
        @test isempty(detect_unbound_args(MonitorProf; recursive = true))
    end

    @testset "an OrderedDict keeps its order" begin
        dict = OrderedDict{String,Int}(["z" => 1, "a" => 2, "m" => 3])
        dict["a"] = 4
        @test collect(dict) == ["z" => 1, "a" => 4, "m" => 3]
        @test dict == Dict("a" => 4, "m" => 3, "z" => 1)
        @test collect(keys(delete!(copy(dict), "a"))) == ["z", "m"]
        @test haskey(dict, "a") && get(dict, "b", 0) == 0
        @test_throws KeyError dict["b"]
    end
end
